title: From YOLOv7 to MFEFNet
paper: "MFEFNet: A Multi-Scale Feature Information Extraction and Fusion Network for Multi-Scale Object Detection in UAV Aerial Images"
published_on: 300 epochs on the whole of VisDrone2019-DET
detector: yolov7
recipe: paper
protocol: yolov7
settings: {image_size: 640}
rows:
  - {name: YOLOv7, published: 49.2}
  - {name: +SIEM, published: 51.4, settings: {backbone.siem_after: 1}}
  - {name: +GAFN, published: 49.5, settings: {neck.kind: gafn}}
  - {name: +MPDIoU, published: 49.2, settings: {loss.iou: mpdiou}}
  - {name: +SIEM +GAFN, published: 51.7, settings: {backbone.siem_after: 1, neck.kind: gafn}}
  - {name: all three, published: 51.9, detector: mfefnet}
