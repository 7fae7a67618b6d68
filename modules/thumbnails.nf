include { encode; options } from './text'

process THUMBNAILS {
    tag { encode(meta.id) }
    label 'stainwise'
    label 'stainwise_table'
    ext image: 'thumbnails'

    input:
    tuple val(meta), path(image, stageAs: 'image/*'), path(mask, stageAs: 'mask/*'), path(markers, stageAs: 'markers/*'), path(table, stageAs: 'table/*')
    path labels, stageAs: 'labels/*'
    path lut, stageAs: 'lut/*'

    output:
    tuple val(meta), path('thumbnails/*', type: 'dir'), emit: thumbnails

    script:
    """
    stainwise-thumbnails --out thumbnails/${encode(meta.id)} ${options(image: image, mask: mask, markers: markers, table: table, labels: labels)} \\
        ${options(sample: meta.id, lut: lut, mask_plane: meta.mask_plane, threads: task.cpus)} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir -p thumbnails/${encode(meta.id)}
    """
}
