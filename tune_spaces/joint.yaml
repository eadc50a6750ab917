# The gains, the box loss and SIEM's place together. γ is drawn only where the loss is Focal-EIoU.
detector: mfefnet
search: optuna
trials: 32
parameters:
  loss.cls: {low: 0.1, high: 3.0, log: true}
  loss.box: {low: 0.01, high: 0.3, log: true}
  loss.obj: {low: 0.2, high: 3.0, log: true}
  loss.iou: [mpdiou, focal_eiou, ciou, diou, giou, siou, eiou]
  loss.gamma: {low: 0.0, high: 2.0}
  backbone.siem_after: [0, 1, 2, 3, 4]
