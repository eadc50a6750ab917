title: YOLOv5s and MFP-YOLO at 1024
paper: Lightweight Object Detection Algorithm for UAV Aerial Imagery
published_on: 300 epochs on the whole of VisDrone2019-DET
detector: mfp-yolo
recipe: paper
protocol: yolov5
settings: {image_size: 1024}
rows:
  - {name: YOLOv5s, published: 45.1, detector: yolov5s}
  - {name: MFP-YOLO, published: 53.7}
