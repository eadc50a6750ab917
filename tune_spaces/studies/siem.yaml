# The paper's parameter counts show that only its first row has GAFN, so the neck confounds its table. The rows
# follow those counts. `aerodet tune siem` varies the place alone.
title: SIEM's place
paper: "MFEFNet: A Multi-Scale Feature Information Extraction and Fusion Network for Multi-Scale Object Detection in UAV Aerial Images"
published_on: 300 epochs on the whole of VisDrone2019-DET
detector: mfefnet
recipe: paper
protocol: yolov7
settings: {image_size: 640}
rows:
  - {name: after stage 1, published: 51.9, note: with GAFN}
  - {name: after stage 2, published: 49.3, note: with PAN, settings: {backbone.siem_after: 2, neck.kind: pan}}
  - {name: after stage 3, published: 48.6, note: with PAN, settings: {backbone.siem_after: 3, neck.kind: pan}}
  - {name: after stage 4, published: 48.7, note: with PAN, settings: {backbone.siem_after: 4, neck.kind: pan}}
