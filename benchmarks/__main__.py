"""The default models' results and times, then training and prediction beside the alternatives."""

from benchmarks import (
    defaults,
    predicting,
    start_up,
    training,
    ultralytics_predict,
    ultralytics_training,
)
from benchmarks.harness import device_option, show

if __name__ == "__main__":
    device = device_option(__doc__)
    show("Default models", defaults.rows(device))
    jobs = (training, ultralytics_training, predicting, ultralytics_predict)
    show("Speed", [row for job in jobs for row in job.rows(device)] + start_up.rows())
