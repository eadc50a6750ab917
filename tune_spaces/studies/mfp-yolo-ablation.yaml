title: From YOLOv5s to MFP-YOLO
paper: Lightweight Object Detection Algorithm for UAV Aerial Imagery
published_on: 300 epochs on the whole of VisDrone2019-DET
detector: mfp-yolo
recipe: paper
protocol: yolov5
settings: {image_size: 640}
rows:
  - {name: YOLOv5s, published: 33.1, detector: yolov5s}
  - {name: +MIRB and C3_CBAM, published: 40.7, settings: {backbone.pool: sppf, loss.iou: ciou, head.kind: coupled}}
  - {name: +PISPPF, published: 43.8, settings: {loss.iou: ciou, head.kind: coupled}}
  - {name: +Focal-EIoU, published: 44.5, settings: {head.kind: coupled}}
  - {name: +PCD, published: 46.0}
