include { encode; options } from './text'

process CHECK {
    tag { encode(meta.id) }
    label 'stainwise'
    label 'stainwise_light'
    ext image: 'check'

    input:
    tuple val(meta), val(missing), path(image, stageAs: 'image/*'), path(mask, stageAs: 'mask/*'), path(markers, stageAs: 'markers/*'), path(table, stageAs: 'table/*'),
        path(metadata, stageAs: 'metadata/*'), path(regions, stageAs: 'regions/*'), path(truth, stageAs: 'truth/*')
    path phenotypes, stageAs: 'phenotypes/*'
    path gates, stageAs: 'gates/*'
    path labels, stageAs: 'labels/*'
    path model, stageAs: 'model/*'
    path regions_model, stageAs: 'regions_model/*'
    path lut, stageAs: 'lut/*'

    output:
    val meta

    script:
    def own = [image: image, mask: mask, markers: markers, table: table, metadata: metadata, regions: regions, truth: truth]
    def shared = [phenotypes: phenotypes, gates: gates, labels: labels, model: model, regions_model: regions_model, lut: lut]
    """
    stainwise-check ${options(own + missing + shared)} ${options(sample: meta.id, mask_plane: meta.mask_plane, threads: task.cpus)} ${task.ext.args ?: ''}
    """

    stub:
    """
    true
    """
}
