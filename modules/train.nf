include { options } from './text'

process TRAIN {
    label 'stainwise'
    label 'stainwise_training'
    label 'stainwise_gpu'
    ext image: 'train'

    input:
    path thumbnails, stageAs: 'thumbnails*/*'
    path labels, stageAs: 'labels/*'
    val steps

    output:
    path 'model.zip', emit: model
    path 'model_training.png', emit: curves

    script:
    """
    stainwise-train --out model.zip ${options(thumbnails: thumbnails, labels: labels, steps: steps, threads: task.cpus)} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch model.zip model_training.png
    """
}
