include { options } from './text'

process REGIONS_TRAIN {
    label 'stainwise'
    label 'stainwise_training'
    label 'stainwise_gpu'
    ext image: 'train'

    input:
    path images, stageAs: 'images/*'
    path lut, stageAs: 'lut/*'
    val steps

    output:
    path 'regions_model.zip'

    script:
    """
    stainwise-regions-train --out regions_model.zip ${options(images: images, lut: lut, steps: steps, threads: task.cpus)} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch regions_model.zip
    """
}
