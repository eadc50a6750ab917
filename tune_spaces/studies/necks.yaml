title: Necks on YOLOv7
paper: "MFEFNet: A Multi-Scale Feature Information Extraction and Fusion Network for Multi-Scale Object Detection in UAV Aerial Images"
published_on: 300 epochs on the whole of VisDrone2019-DET
detector: yolov7
recipe: paper
protocol: yolov7
settings: {image_size: 640}
rows:
  - {name: PAN, published: 49.2, settings: {neck.kind: pan}}
  - {name: BiFPN, published: 49.1, settings: {neck.kind: bifpn}}
  - {name: AFPN, published: 48.7, settings: {neck.kind: afpn}}
  - {name: GAFN, published: 49.5, settings: {neck.kind: gafn}}
