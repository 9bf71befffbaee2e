"""Reports the members of paddle.inference alone. record.sh runs it on PaddlePaddle 2.6."""

from observing import report
from paddle import inference

report(inference)
