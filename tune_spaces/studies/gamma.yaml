title: Focal-EIoU's exponent on YOLOv5s
paper: Lightweight Object Detection Algorithm for UAV Aerial Imagery
published_on: 300 epochs on the whole of VisDrone2019-DET
detector: yolov5s
recipe: paper
protocol: yolov5
settings: {image_size: 640}
rows:
  - {name: CIoU, published: 33.1}
  - {name: γ 0.5, published: 33.9, settings: {loss.iou: focal_eiou, loss.gamma: 0.5}}
  - {name: γ 0.7, published: 34.0, settings: {loss.iou: focal_eiou, loss.gamma: 0.7}}
  - {name: γ 0.9, published: 34.2, settings: {loss.iou: focal_eiou, loss.gamma: 0.9}}
  - {name: γ 1.0, published: 33.8, settings: {loss.iou: focal_eiou, loss.gamma: 1.0}}
