include { encode; options; quote } from './text'

process CALL {
    tag { encode(meta.id) }
    label 'stainwise'
    label 'stainwise_cells'
    ext image: 'call'

    input:
    tuple val(meta), path(table, stageAs: 'table/*')
    path gates, stageAs: 'gates/*'
    path labels, stageAs: 'labels/*'
    path lut, stageAs: 'lut/*'

    output:
    tuple val(meta), path('*.h5ad'), emit: cells

    script:
    """
    stainwise-call --out . ${options(table: table, gates: gates, labels: labels, lut: lut, sample: meta.id, threads: task.cpus)} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ./${quote(meta.id)}.h5ad
    """
}
