include { encode; options; quote } from './text'

process REPORT {
    tag { encode(meta.id) }
    label 'stainwise'
    label 'stainwise_table'
    ext image: 'report'

    input:
    tuple val(meta), path(image, stageAs: 'image/*'), path(mask, stageAs: 'mask/*'), path(markers, stageAs: 'markers/*'),
        path(cells, stageAs: 'cells/*'), path(regions, stageAs: 'regions/*')
    path lut, stageAs: 'lut/*'

    output:
    tuple val(meta), path('*_report.html'), emit: report

    script:
    """
    stainwise-report --out . ${options(cells: cells, image: image, mask: mask, markers: markers, regions: regions)} \\
        ${options(lut: lut, sample: meta.id, mask_plane: meta.mask_plane, threads: task.cpus)} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ./${quote(meta.id)}_report.html
    """
}
