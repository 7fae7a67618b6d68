include { CHECK } from '../modules/check'
include { COHORT } from '../modules/cohort'
include { EVALUATE } from '../modules/evaluate'
include { JOIN } from '../modules/join'
include { ONTOLOGY } from '../modules/ontology'
include { REPORT } from '../modules/report'
include { stageable } from '../modules/text'
include { CELLS } from './cells'
include { REGIONS } from './regions'

// From samples to results. It reads no params, so another pipeline can include it.
workflow STAINWISE {
    take:
    rows // channel of maps with the samplesheet's columns, each path as a file
    given // map of the pipeline's parameters, each path as a file; any may be left out

    main:
    def settings = given.collectEntries { name, value -> [name, value instanceof Path ? stageable(value) : value] }
    lut = settings.owl ? ONTOLOGY(settings.owl, settings.extend_ontology ?: false) : channel.value(settings.lut ?: [])
    listed = rows.map { row -> described([markers: settings.markers] + row) }

    CHECK(
        listed.map { meta, s -> [meta, s.missing, s.image, s.mask, s.markers, s.table, s.metadata, s.regions, s.truth] },
        settings.phenotypes ?: [],
        settings.gates ?: [],
        settings.labels ?: [],
        settings.model ?: [],
        settings.regions_model ?: [],
        lut,
    )
    // Gathered first, so that no heavy task starts before every sample has been checked.
    samples = CHECK.out.toList().flatMap { passed -> passed.collect { meta -> [meta] } }.join(listed)

    CELLS(samples.filter { _meta, s -> s.mask }, settings, lut)
    REGIONS(samples.filter { _meta, s -> s.metadata }, settings, lut)
    outlines = samples.filter { _meta, s -> !s.metadata }.map { meta, s -> [meta, s.regions] }.mix(REGIONS.out.regions)

    JOIN(CELLS.out.cells.join(outlines), lut)
    joined = JOIN.out.cells.map { meta, h5ad -> [meta, stageable(h5ad)] }
    regions_only = REGIONS.out.regions.filter { meta, _geojson -> !meta.has_cells }
    reported = joined.map { meta, h5ad -> [meta, h5ad, []] }.mix(regions_only.map { meta, geojson -> [meta, [], geojson] })
    REPORT(samples.join(reported).map { meta, s, h5ad, geojson -> [meta, s.image, s.mask, s.markers, h5ad, geojson] }, lut)
    COHORT(joined.toSortedList { a, b -> a[0].id <=> b[0].id }.filter { all -> all }.map { all -> all.collect { one -> one[1] } })

    calls = JOIN.out.tables.map { meta, tables -> [meta, tables.find { table -> table.name == meta.id + '_cells.csv' }] }
    EVALUATE(
        calls.mix(regions_only).join(samples.filter { _meta, s -> s.truth }).map { meta, result, s -> [meta, stageable(result), s.truth] }
    )

    failed = listed
        .join(REPORT.out.report, remainder: true)
        .filter { _meta, _sample, report -> report == null }
        .map { meta, _sample, _report -> meta.id }

    cells = JOIN.out.cells
    regions = JOIN.out.regions.mix(regions_only)
    rules = CELLS.out.rules
    reports = REPORT.out.report
    cohort = COHORT.out

    emit:
    cells // [meta, ID.h5ad]
    regions // [meta, ID_regions.geojson]
    rules // [meta, ID_workflow.csv], where the rules came from the ontology
    reports // [meta, ID_report.html]
    cohort // folder
    failed // the name of each sample that has no results
}

// [meta, files], with [] for each file that the row lacks. One that does not exist cannot be staged, so CHECK is
// given its name instead, and refuses that sample alone.
def described(row) {
    def columns = ['image', 'mask', 'markers', 'table', 'metadata', 'regions', 'truth']
    def missing = columns.findAll { column -> row[column] && !row[column].exists() }
    def found = columns.collectEntries { column -> [column, row[column] && !(column in missing) ? stageable(row[column]) : []] }
    def meta = [id: row.sample.toString(), has_cells: row.mask ? true : false, mask_plane: row.mask_plane]
    [meta, found + [missing: missing.collectEntries { column -> [column, row[column].toUriString()] }]]
}
