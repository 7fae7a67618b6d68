include { REGIONS_FIND } from '../modules/regions_find'
include { REGIONS_TRAIN } from '../modules/regions_train'
include { stageable } from '../modules/text'

// From images and their metadata to outlined structures, with a model trained first if the settings ask for one.
workflow REGIONS {
    take:
    samples // channel of [meta, files]
    settings
    lut

    main:
    model = channel.value(settings.regions_model ?: [])
    if (settings.regions_images) {
        // Tied to the samples, so that training waits for their checks.
        images = samples.toList().map { _all -> settings.regions_images }
        model = REGIONS_TRAIN(images, lut, settings.regions_steps ?: 0)
    }
    REGIONS_FIND(samples.map { meta, s -> [meta, s.image, s.metadata, s.markers] }, model, lut, settings.region_cells ?: false)
    regions = REGIONS_FIND.out.regions.map { meta, geojson -> [meta, stageable(geojson)] }
    files = REGIONS_FIND.out.files

    emit:
    regions
    files
}
