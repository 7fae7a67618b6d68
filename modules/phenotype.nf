include { encode; options; quote } from './text'

process PHENOTYPE {
    tag { encode(meta.id) }
    label 'stainwise'
    label 'stainwise_table'
    ext image: 'phenotype'

    input:
    tuple val(meta), path(cells, stageAs: 'cells/*')
    path phenotypes, stageAs: 'phenotypes/*'
    path lut, stageAs: 'lut/*'

    output:
    tuple val(meta), path('*.h5ad'), emit: cells
    tuple val(meta), path('*_workflow.csv'), emit: rules, optional: true

    script:
    """
    stainwise-phenotype --out . ${options(cells: cells, phenotypes: phenotypes, lut: lut)} ${task.ext.args ?: ''}
    """

    stub:
    """
    touch ./${quote(meta.id)}.h5ad ./${quote(meta.id)}_workflow.csv
    """
}
