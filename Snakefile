# data + Stan -> fit -> tables, figures and report -> index. docs/reruns.md says what reruns when.
#
# Results are stale by their content, never by their dates, so inputs are ancient(). The one exception is
# PREPARED: `prepare` runs when anything is stale, and the stale jobs are those that follow it.

import sys

from snakemake import cli

from ratepool.shipped import workflow_root
from ratepool.workflow.run import Run
from ratepool.workflow.trigger import PREPARED, REQUEST

run = Run(cli, workflow.configfiles, config)  # checks the flags, config and data, and finds what is stale
PYTHON, SCRIPTS = sys.executable, workflow_root() / "scripts"
IGNORED = ancient(before_update(PREPARED))  # the same input, with no edge in the DAG


rule index:
    default_target: True
    input:
        reports=ancient(expand("results/{name}/report.html", name=run.names)),
        prepared=PREPARED,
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


rule prepare:
    input:
        config=ancient(run.config_files),
        data=ancient(run.data_files),
        stan=ancient(run.stan_files),
        request=REQUEST if run.has_work else ancient(REQUEST),
    output:
        touch(PREPARED),
    log:
        ".snakemake/ratepool/prepare.log",
    localrule: True
    message:
        "withdrawing stale results and compiling"
    shell:
        "exec {PYTHON:q} {SCRIPTS:q}/prepare.py {log:q}"


rule fit:
    input:
        data=lambda wildcards: ancient(run.job(wildcards).inputs.data),
        stan=lambda wildcards: ancient(run.job(wildcards).inputs.stan),
        prepared=branch(run.needs_fit, then=PREPARED, otherwise=IGNORED),
    output:
        posterior="results/{name}/posterior.nc",
    log:
        "results/logs/{name}.fit.log",
    priority: 1  # or a report on one core would keep a fit from all the others
    threads: run.fit_threads
    resources:
        mem_mb=lambda wildcards: run.job(wildcards).memory_mb,
        runtime=lambda wildcards: run.job(wildcards).minutes,
    message:
        "fitting {wildcards.name}"
    shell:
        "exec {PYTHON:q} {SCRIPTS:q}/fit.py {log:q} {wildcards.name:q} {threads}"


rule report:
    input:
        posterior=ancient("results/{name}/posterior.nc"),
        data=lambda wildcards: ancient(run.job(wildcards).inputs.data),
        others=lambda wildcards: ancient(run.job(wildcards).inputs.others),
        prepared=branch(run.needs_report, then=PREPARED, otherwise=IGNORED),
    output:
        tables=directory("results/{name}/tables"),
        figures=directory("results/{name}/figures"),
        page="results/{name}/report.html",
        summary="results/{name}/summary.json",
        provenance="results/{name}/provenance.json",
    log:
        "results/logs/{name}.report.log",
    threads: run.drawing_threads
    resources:
        mem_mb=lambda wildcards: run.job(wildcards).memory_mb,
        runtime=lambda wildcards: run.job(wildcards).minutes,
    message:
        "writing the report of {wildcards.name}"
    shell:
        "exec {PYTHON:q} {SCRIPTS:q}/report.py {log:q} {wildcards.name:q} {threads}"


onsuccess:
    run.finish()


onerror:
    run.finish()
