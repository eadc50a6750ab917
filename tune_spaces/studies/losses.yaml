title: Box losses on MFEFNet
paper: "MFEFNet: A Multi-Scale Feature Information Extraction and Fusion Network for Multi-Scale Object Detection in UAV Aerial Images"
published_on: 300 epochs on the whole of VisDrone2019-DET
detector: mfefnet
recipe: paper
protocol: yolov7
settings: {image_size: 640}
rows:
  - {name: DIoU, published: 51.4, settings: {loss.iou: diou}}
  - {name: GIoU, published: 51.5, settings: {loss.iou: giou}}
  - {name: Focal-EIoU, published: 51.6, settings: {loss.iou: focal_eiou}}
  - {name: SIoU, published: 51.1, settings: {loss.iou: siou}}
  - {name: CIoU, published: 51.7, settings: {loss.iou: ciou}}
  - {name: MPDIoU, published: 51.9, settings: {loss.iou: mpdiou}}
