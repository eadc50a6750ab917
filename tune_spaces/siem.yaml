# The stage that SIEM follows; 0 leaves it out.
detector: mfefnet
search: grid
parameters:
  backbone.siem_after: [0, 1, 2, 3, 4]
