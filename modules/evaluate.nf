include { encode; options; quote } from './text'

process EVALUATE {
    tag { encode(meta.id) }
    label 'stainwise'
    label 'stainwise_table'
    ext image: 'evaluate'

    input:
    tuple val(meta), path(results, stageAs: 'results/*'), path(truth, stageAs: 'truth/*')

    output:
    tuple val(meta), path('*.csv'), emit: scores

    script:
    """
    stainwise-evaluate --out . ${options(results: results, truth: truth, sample: meta.id)} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ./${quote(meta.id)}_evaluation.csv
    """
}
