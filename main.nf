#!/usr/bin/env nextflow

include { helpText ; publishRules ; readSettings ; sayHowItEnded ; writeRunInfo } from './workflows/launch'
include { FROM_MCMICRO ; FROM_SAMPLESHEET ; FROM_SIMULATION } from './workflows/samples'
include { STAINWISE } from './workflows/stainwise'

workflow {
    if (params.help.toString().toBoolean()) {
        println(helpText())
        return
    }
    def settings = readSettings(params)
    def outdir = file(settings.outdir, glob: false)
    def unfinished = []

    def found = settings.input
        ? FROM_SAMPLESHEET(settings.input)
        : settings.mcmicro ? FROM_MCMICRO(settings.mcmicro, settings.segmenter) : FROM_SIMULATION()
    STAINWISE(found.samples, settings)

    found.version.subscribe { version -> writeRunInfo(outdir.resolve('pipeline_info'), settings, version) }
    STAINWISE.out.rules.subscribe { _meta, rules -> publishRules(rules, outdir) }
    STAINWISE.out.failed.subscribe { name -> unfinished.add(name) }
    workflow.onComplete { sayHowItEnded(outdir, unfinished) }
}
