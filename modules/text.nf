// Keeping users' names and paths as text on their way into shell scripts.

// [image: file, threads: 2, cells: true, lut: []] becomes --image='...' --threads='2' --cells. A list repeats its option.
def options(given) {
    given.findAll { _name, value -> value }
        .collectMany { name, value ->
            def flag = "--${name.replace('_', '-')}"
            value instanceof Boolean ? [flag] : [value].flatten().collect { one -> "${flag}=${quote(one)}" }
        }
        .join(' ')
}

def quote(value) {
    "'" + value.toString().replace("'", "'\\''") + "'"
}

// A plain spelling that can be turned back: for staged files, and for tags, which become unquoted job names.
def encode(text) {
    java.net.URLEncoder.encode(text, 'UTF-8').replace('*', '%2A')
}

// Nextflow's staging scripts escape spaces and quotes, but expand $ and wildcards, and : and , break container mounts.
// Such a file gets a second, plain name in the work folder. It is a hard link, as Nextflow sees through symbolic ones.
def stageable(path) {
    def source = path.scheme == 'file' ? path.toRealPath() : path
    if (!(source.toString() =~ /[$*?\[\]{}:,]/)) {
        return path
    }
    def state = [source.toUriString(), source.size(), source.lastModified()].join(' ')
    def plain = workflow.workDir.resolve("plain-names/${state.md5()}/${encode(source.name)}")
    if (!plain.exists()) {
        plain.parent.mkdirs()
        try {
            java.nio.file.Files.createLink(plain, source)
        }
        catch (Exception _impossible) {
            def partial = source.copyTo(plain.resolveSibling("partial-${java.util.UUID.randomUUID()}"))
            partial.moveTo(plain)
        }
    }
    plain
}
