package override

import (
	_ "crypto/sha256" // The parser takes only digests whose algorithm is linked in.
	_ "crypto/sha512"
	"errors"
	"strings"

	"github.com/distribution/reference"

	"tenure.dev/tenure/engine/karmada/policyapi"
)

// maxImage is longer than any valid reference. It keeps one long value from being multiplied by the containers.
const maxImage = 1024

func (p *Policy) imageEdit(place string, o policyapi.ImageOverrider) edit {
	p.checkChoice(place+".component", o.Component, policyapi.Registry, policyapi.Repository, policyapi.Tag)
	p.checkChoice(place+".operator", o.Operator, operators...)
	change := func(text string) (string, error) { return overrideImage(text, o) }
	if o.Predicate != nil {
		p.checkPointer(place+".predicate.path", o.Predicate.Path)
		return edit{place, func(manifest map[string]any, _ PodSpecs) (map[string]any, error) {
			return updateText(manifest, o.Predicate.Path, change)
		}}
	}
	return edit{place, func(manifest map[string]any, pods PodSpecs) (_ map[string]any, err error) {
		for pointer, container := range pods.containers(manifest, "containers") {
			if container["image"] == nil || container["image"] == "" {
				continue // A webhook in the member may fill it in.
			}
			manifest, err = updateText(manifest, pointer+"/image", change)
			if err != nil {
				return nil, err
			}
		}
		return manifest, nil
	}}
}

func overrideImage(text string, o policyapi.ImageOverrider) (string, error) {
	i, err := parseImage(text)
	if err != nil {
		return "", err
	}
	switch o.Component {
	case policyapi.Registry:
		i.registry = operate(i.registry, o)
	case policyapi.Repository:
		i.repository = operate(i.repository, o)
		if i.repository == "" {
			return "", errors.New("the image would have no repository")
		}
	case policyapi.Tag:
		i, err = i.retag(o)
		if err != nil {
			return "", err
		}
	}
	text = i.String()
	if len(text) > maxImage {
		return "", errors.New("the image would be too long")
	}
	return text, nil
}

func operate(component string, o policyapi.ImageOverrider) string {
	switch o.Operator {
	case policyapi.Add:
		return component + o.Value
	case policyapi.Replace:
		return o.Value
	}
	return ""
}

// image is a reference as it was written: no part is defaulted.
type image struct{ registry, repository, tag, digest string }

func parseImage(text string) (image, error) {
	parsed, _ := reference.Parse(text)
	named, ok := parsed.(reference.Named)
	if !ok {
		return image{}, errors.New("it is not an image reference")
	}
	i := image{repository: named.Name()}
	// The parser takes any first segment for a registry, and a container runtime only one that looks like a host.
	if host, rest, ok := strings.Cut(i.repository, "/"); ok && (strings.ContainsAny(host, ".:") || host == "localhost") {
		i.registry = host
		i.repository = rest
	}
	if tagged, ok := parsed.(reference.Tagged); ok {
		i.tag = tagged.Tag()
	}
	if digested, ok := parsed.(reference.Digested); ok {
		i.digest = digested.Digest().String()
	}
	return i, nil
}

// retag changes the tag. A runtime pulls by digest if there is one, so a new tag would do nothing beside the old digest.
func (i image) retag(o policyapi.ImageOverrider) (image, error) {
	value := operate(i.tag, o)
	switch {
	case o.Operator == policyapi.Remove && i.tag == "":
		i.digest = ""
	case o.Operator == policyapi.Remove:
		i.tag = ""
	case o.Operator == policyapi.Add && i.tag == "" && i.digest != "":
		return i, errors.New("the image has a digest, and no tag to add to")
	case value != i.tag:
		// The value is a tag, a digest, or tag@digest.
		separator := ":"
		if before, _, _ := strings.Cut(value, "@"); before == "" || strings.Contains(before, ":") {
			separator = "@"
			value = strings.TrimPrefix(value, "@")
		}
		parsed, err := parseImage("name" + separator + value)
		if err != nil || parsed.repository != "name" || parsed.registry != "" {
			return i, errors.New("the result is neither a valid tag nor a digest")
		}
		i.tag = parsed.tag
		i.digest = parsed.digest
	}
	return i, nil
}

func (i image) String() string {
	text := i.repository
	if i.registry != "" {
		text = i.registry + "/" + text
	}
	if i.tag != "" {
		text += ":" + i.tag
	}
	if i.digest != "" {
		text += "@" + i.digest
	}
	return text
}
