include { encode; options; quote } from './text'

process REGIONS_FIND {
    tag { encode(meta.id) }
    label 'stainwise'
    label 'stainwise_pixels'
    ext image: 'regions'

    input:
    tuple val(meta), path(image, stageAs: 'image/*'), path(metadata, stageAs: 'metadata/*'), path(markers, stageAs: 'markers/*')
    path model, stageAs: 'model/*'
    path lut, stageAs: 'lut/*'
    val cells

    output:
    tuple val(meta), path("${folder}*_regions.geojson"), emit: regions
    tuple val(meta), path("${folder}*.{csv,tif,png}"), emit: files
    tuple val(meta), path("${folder}*_region_cells.geojson"), emit: cells, optional: true

    script:
    // For a sample with cells, JOIN publishes files of the same names.
    folder = meta.has_cells ? 'regions/' : ''
    """
    stainwise-regions-find --out ./${folder} ${options(image: image, metadata: metadata, markers: markers, model: model, lut: lut, cells: cells)} \\
        ${options(sample: meta.id, threads: task.cpus)} ${task.ext.args ?: ''}
    """

    stub:
    folder = meta.has_cells ? 'regions/' : ''
    """
    mkdir -p ./${folder}
    touch ./${folder}${quote(meta.id)}_regions.geojson ./${folder}${quote(meta.id)}_regions.csv
    """
}
