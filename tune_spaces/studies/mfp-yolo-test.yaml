title: YOLOv5s and MFP-YOLO on VisDrone's test split
paper: Lightweight Object Detection Algorithm for UAV Aerial Imagery
published_on: 300 epochs on the whole of VisDrone2019-DET
detector: mfp-yolo
recipe: paper
protocol: yolov5
settings: {image_size: 640}
rows:
  - {name: YOLOv5s, published: 27.8, split: test, detector: yolov5s}
  - {name: MFP-YOLO, published: 35.8, split: test}
  - {name: YOLOv5s at 1024, published: 38.0, split: test, detector: yolov5s, settings: {image_size: 1024}}
  - {name: MFP-YOLO at 1024, published: 44.1, split: test, settings: {image_size: 1024}}
