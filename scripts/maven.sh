# shellcheck shell=bash
# Sourced by the scripts that run Java services. They define fail.

# maven_download FOLDER GROUP:ARTIFACT:VERSION... puts the artifacts and all that they
# depend on in the folder, unless it exists. It appears only once it is complete.
maven_download() {
	local folder=$1 work coordinates group artifact release dependencies=""
	shift
	[ ! -d "$folder" ] || return 0
	command -v mvn >/dev/null || fail "Maven (mvn) is needed to download $1"
	for coordinates; do
		IFS=: read -r group artifact release <<<"$coordinates"
		dependencies+="<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$release</version></dependency>"
	done
	mkdir -p "$(dirname "$folder")"
	work=$(mktemp -d "$folder.XXXXXX")
	cat >"$work/pom.xml" <<-END
		<project>
		  <modelVersion>4.0.0</modelVersion>
		  <groupId>garnish</groupId><artifactId>download</artifactId><version>1</version>
		  <dependencies>$dependencies</dependencies>
		</project>
	END
	mvn --batch-mode --quiet --file "$work/pom.xml" -DoutputDirectory="$work/jars" \
		org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies >&2
	[ -d "$folder" ] || mv "$work/jars" "$folder"
	rm -rf "$work"
}
