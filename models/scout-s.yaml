# Scout, this project's own anchor-free detector, in the size for GPUs.
name: scout-s
width: 3.0

backbone:
  kind: plain
neck:
  kind: sum
head:
  kind: points

loss:
  assign: aligned
  iou: giou
  cls: 1.0
  box: 4.0
  obj: 1.0
