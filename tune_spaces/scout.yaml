# Scout's rate, gains and box loss.
detector: scout-n
search: optuna
trials: 16
parameters:
  train.lr: {low: 0.005, high: 0.06, log: true}
  loss.cls: {low: 0.3, high: 3.0, log: true}
  loss.box: {low: 1.0, high: 12.0, log: true}
  loss.iou: [giou, ciou, siou]
