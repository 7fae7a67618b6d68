include { encode; options; quote } from './text'

process JOIN {
    tag { encode(meta.id) }
    label 'stainwise'
    label 'stainwise_table'
    ext image: 'join'

    input:
    tuple val(meta), path(cells, stageAs: 'cells/*'), path(regions, stageAs: 'regions/*')
    path lut, stageAs: 'lut/*'

    output:
    tuple val(meta), path('*.h5ad'), emit: cells
    tuple val(meta), path('*.csv'), emit: tables
    tuple val(meta), path('*_regions.geojson'), emit: regions

    script:
    """
    stainwise-join --out . ${options(cells: cells, regions: regions, lut: lut)} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ./${quote(meta.id)}.h5ad ./${quote(meta.id)}_cells.csv ./${quote(meta.id)}_markers.csv ./${quote(meta.id)}_regions.geojson
    """
}
