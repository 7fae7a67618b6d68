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
}
