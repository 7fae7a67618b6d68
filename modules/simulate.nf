include { options } from './text'

process SIMULATE {
    label 'stainwise'
    label 'stainwise_light'
    ext image: 'evaluate'

    output:
    path 'slide', emit: slide
    path 'lung', emit: lung
    eval 'stainwise --version', emit: version

    script:
    """
    stainwise-simulate --out slide --size 384 ${options(threads: task.cpus)} ${task.ext.args ?: ''}
    stainwise-simulate --out lung --size 384 --structures 1
    """

    stub:
    """
    mkdir slide lung
    touch slide/{image.ome.tif,mask.tif,markers.csv,truth.csv} lung/{field_1.png,metadata.json}
    """
}
