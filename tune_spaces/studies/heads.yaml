title: Heads on YOLOv5s
paper: Lightweight Object Detection Algorithm for UAV Aerial Imagery
published_on: 300 epochs on the whole of VisDrone2019-DET
detector: yolov5s
recipe: paper
protocol: yolov5
settings: {image_size: 640}
rows:
  - {name: coupled, published: 33.1, settings: {head.kind: coupled}}
  - {name: YOLOX, published: 36.1, settings: {head.kind: yolox}}
  - {name: PCD, published: 34.4, settings: {head.kind: pcd}}
