include { encode; options; quote } from './text'

process SCORE {
    tag { encode(meta.id) }
    label 'stainwise'
    label 'stainwise_pixels'
    ext image: 'score'

    input:
    tuple val(meta), path(image, stageAs: 'image/*'), path(mask, stageAs: 'mask/*'), path(markers, stageAs: 'markers/*'),
        path(table, stageAs: 'table/*'), path(maps, stageAs: 'maps/*')

    output:
    tuple val(meta), path('*_scores.csv'), emit: scores

    script:
    """
    stainwise-score --out . ${options(image: image, mask: mask, markers: markers, table: table, maps: maps)} \\
        ${options(sample: meta.id, mask_plane: meta.mask_plane, threads: task.cpus)} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ./${quote(meta.id)}_scores.csv
    """
}
