include { options } from './text'

process SAMPLES {
    label 'stainwise'
    label 'stainwise_light'
    ext image: 'check'

    input:
    path sheet, stageAs: 'sheet/*'
    path listing, stageAs: 'listing/*'
    val project
    val segmenter

    output:
    path 'samples.json'

    script:
    """
    stainwise-samples --out samples.json ${options(listing: listing, segmenter: segmenter, input: sheet, mcmicro: project)} ${task.ext.args ?: ''}
    """

    // The same, since the other stubs need real samples, and Nextflow 24.10.0 fails on a process with no stub.
    stub:
    """
    stainwise-samples --out samples.json ${options(listing: listing, segmenter: segmenter, input: sheet, mcmicro: project)} ${task.ext.args ?: ''}
    """
}
