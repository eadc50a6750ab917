title: YOLOv7 and MFEFNet on UAVDT
paper: "MFEFNet: A Multi-Scale Feature Information Extraction and Fusion Network for Multi-Scale Object Detection in UAV Aerial Images"
published_on: 300 epochs on the whole of UAVDT
detector: mfefnet
recipe: paper
protocol: yolov7
settings: {image_size: 640}
rows:
  - {name: YOLOv7, published: 45.0, detector: yolov7}
  - {name: MFEFNet, published: 47.2}
