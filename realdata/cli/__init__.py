"""The `geomfsl` command. Each command's module imports what is heavy only when it runs."""

from geomfsl.shell.console import new_app, run
from realdata.cli.benchmark import benchmark, tune
from realdata.cli.embed import embed
from realdata.cli.evaluate import evaluate
from realdata.cli.forecast import forecast
from realdata.cli.predict import predict
from realdata.cli.train import train

app = new_app()
app.info.help = "Few-shot classification: evaluate, predict and forecast on your data, or reproduce the papers."
app.info.no_args_is_help = True
for command in (evaluate, embed, predict, forecast, benchmark, train, tune):
    app.command()(command)


def main() -> None:
    run(app)
