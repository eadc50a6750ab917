# MFEFNet's three gains. Its paper tried λ1 0.2 to 0.4, λ2 0.03 to 0.07 and λ3 0.6 to 0.8.
detector: mfefnet
search: optuna
trials: 16
parameters:
  loss.cls: {low: 0.1, high: 3.0, log: true}
  loss.box: {low: 0.01, high: 0.3, log: true}
  loss.obj: {low: 0.2, high: 3.0, log: true}
