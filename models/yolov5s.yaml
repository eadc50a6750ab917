# YOLOv5s, the baseline of MFP-YOLO's paper, under that paper's settings.
name: yolov5s
width: 1.0

backbone:
  kind: csp
  pool: sppf
neck:
  kind: pan
head:
  kind: coupled

loss:
  assign: all
  iou: ciou
  cls: 0.5
  box: 0.05
  obj: 1.0

paper:
  epochs: 300
  image_size: 640
  nms_iou: 0.6
  train:
    batch: 8
    accumulate: 8
    optimizer: sgd
    lr: 0.01
    momentum: 0.937
    weight_decay: 0.0005
    schedule: cosine
    final_lr: 0.1
    average_ramp: 2000
    layout: mosaic
    translate: 0.1
    scale: [0.5, 1.5]
    flip: 0.5
    hsv: [0.015, 0.7, 0.4]
