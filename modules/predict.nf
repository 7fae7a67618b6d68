include { encode; options; quote } from './text'

process PREDICT {
    tag { encode(meta.id) }
    label 'stainwise'
    label 'stainwise_pixels'
    label 'stainwise_gpu'
    ext image: 'predict'

    input:
    tuple val(meta), path(image, stageAs: 'image/*'), path(mask, stageAs: 'mask/*'), path(markers, stageAs: 'markers/*')
    path model, stageAs: 'model/*'
    path lut, stageAs: 'lut/*'

    output:
    tuple val(meta), path('*_probabilities.ome.tif'), emit: maps

    script:
    """
    stainwise-predict --out . ${options(image: image, mask: mask, markers: markers, model: model, lut: lut)} \\
        ${options(sample: meta.id, mask_plane: meta.mask_plane, threads: task.cpus)} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ./${quote(meta.id)}_probabilities.ome.tif
    """
}
