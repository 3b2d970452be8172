# config + data -> fit -> tables, figures and report -> index. docs/reruns.md says what reruns when.

import sys

from snakemake import cli

from ratepool.shipped import workflow_root
from ratepool.workflow.run import Run

run = Run(workflow, ancient, cli)  # checks the flags, config and data, and finds what is stale by content
PYTHON, SCRIPTS = sys.executable, workflow_root() / "scripts"


onstart:
    run.start()


onsuccess:
    run.finish()


onerror:
    run.finish()


rule index:
    default_target: True
    input:
        run.inputs("index", expand("results/{name}/report.html", name=run.jobs)),
    output:
        "results/index.html",
        "results/changes.md",
    log:
        "results/logs/index.log",
    localrule: True
    message:
        "writing the index"
    shell:
        "exec {PYTHON:q} {SCRIPTS:q}/index.py {log:q}"


rule fit:
    input:
        run.inputs("fit", []),
    output:
        "results/{name}/posterior.nc",
    log:
        "results/logs/{name}.fit.log",
    priority: 1  # or a report on one core would keep a fit from all the others
    threads: run.fit_threads
    resources:
        mem_mb=lambda wildcards: run.jobs[wildcards.name].memory_mb,
        runtime=lambda wildcards: run.jobs[wildcards.name].minutes,
    message:
        "fitting {wildcards.name}"
    shell:
        "exec {PYTHON:q} {SCRIPTS:q}/fit.py {log:q} {wildcards.name:q} {threads}"


rule report:
    input:
        run.inputs("report", ["results/{name}/posterior.nc"]),
    output:
        "results/{name}/report.html",
        "results/{name}/provenance.json",
    log:
        "results/logs/{name}.report.log",
    threads: run.drawing_threads
    resources:
        mem_mb=lambda wildcards: run.jobs[wildcards.name].memory_mb,
        runtime=lambda wildcards: run.jobs[wildcards.name].minutes,
    message:
        "writing the report of {wildcards.name}"
    shell:
        "exec {PYTHON:q} {SCRIPTS:q}/report.py {log:q} {wildcards.name:q} {threads}"
