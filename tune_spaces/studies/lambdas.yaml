title: MFEFNet's gains
paper: "MFEFNet: A Multi-Scale Feature Information Extraction and Fusion Network for Multi-Scale Object Detection in UAV Aerial Images"
published_on: 300 epochs on the whole of VisDrone2019-DET
detector: mfefnet
recipe: paper
protocol: yolov7
settings: {image_size: 640}
rows:
  - {name: "λ 0.3, 0.05, 0.7", published: 51.9}
  - {name: λ1 0.2, published: 51.4, settings: {loss.cls: 0.2}}
  - {name: λ1 0.4, published: 51.5, settings: {loss.cls: 0.4}}
  - {name: λ2 0.03, published: 51.6, settings: {loss.box: 0.03}}
  - {name: λ2 0.07, published: 51.5, settings: {loss.box: 0.07}}
  - {name: λ3 0.6, published: 51.3, settings: {loss.obj: 0.6}}
  - {name: λ3 0.8, published: 27.7, settings: {loss.obj: 0.8}, note: so printed; most likely a diverged run}
