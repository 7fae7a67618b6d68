include { quote } from './text'

process COHORT {
    label 'stainwise'
    label 'stainwise_table'
    ext image: 'cohort'

    input:
    path cells, stageAs: 'cells*/*', arity: '1..*'

    output:
    path 'cohort'

    script:
    """
    stainwise-cohort --out cohort ${cells.collect { one -> quote(one) }.join(' ')} ${task.ext.args ?: ''}
    """

    stub:
    """
    mkdir cohort
    """
}
