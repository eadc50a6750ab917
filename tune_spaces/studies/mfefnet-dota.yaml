title: YOLOv7 and MFEFNet on DOTA
paper: "MFEFNet: A Multi-Scale Feature Information Extraction and Fusion Network for Multi-Scale Object Detection in UAV Aerial Images"
published_on: 300 epochs on the whole of DOTA-1.0
detector: mfefnet
recipe: paper
protocol: yolov7
settings: {image_size: 640}
rows:
  - {name: YOLOv7, published: 74.7, detector: yolov7}
  - {name: MFEFNet, published: 75.5}
