# "MFEFNet: A Multi-Scale Feature Information Extraction and Fusion Network for Multi-Scale Object Detection
# in UAV Aerial Images". docs/detectors.md says which parts are inferred.
name: mfefnet
width: 1.0

backbone:
  kind: elan
  siem_after: 1
  siem_softmax: spatial
neck:
  kind: gafn
head:
  kind: coupled
  implicit: true

loss:
  assign: ota
  iou: mpdiou
  cls: 0.3
  box: 0.05
  obj: 0.7

paper:
  epochs: 300
  image_size: 640
  nms_iou: 0.65
  train:
    batch: 16
    accumulate: 4
    optimizer: sgd
    lr: 0.01
    momentum: 0.937
    weight_decay: 0.0005
    schedule: cosine
    final_lr: 0.1
    average_ramp: 2000
    layout: mosaic
    nine_tiles: 0.2
    translate: 0.2
    scale: [0.1, 1.9]
    flip: 0.5
    hsv: [0.015, 0.7, 0.4]
    mixup: 0.15
