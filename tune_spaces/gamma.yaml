# Focal-EIoU's exponent. MFP-YOLO's paper tried 0.5 to 1.0; at 0 the loss is plain EIoU.
detector: mfp-yolo
search: grid
parameters:
  loss.gamma: {low: 0.0, high: 2.0, points: 9}
