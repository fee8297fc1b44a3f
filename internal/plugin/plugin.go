package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/plugin/display"
	"github.com/mnemo-operator/mnemo/internal/plugin/edit"
	"github.com/mnemo-operator/mnemo/internal/plugin/importer/source"
	"github.com/mnemo-operator/mnemo/pkg/client"
)

// cacheBytes lets the Page cache hold the largest entity, so that a long read still has its Pages after a delete
// has removed them from the cluster. The cache takes memory only as Pages are read.
const cacheBytes = 512 << 20

// plugin is what every command has: the streams and the way to the cluster.
type plugin struct {
	genericiooptions.IOStreams
	// ownsProcess is false if the plugin runs within another program, whose settings it must leave alone.
	ownsProcess bool
	version     string
	flags       *genericclioptions.ConfigFlags

	// connect sets client and namespace, so a command has them once it has opened an entity or a View.
	client    *client.Client
	namespace string
	// These are those of --label and --storage.
	labels  map[string]string
	storage choice
}

// config returns the chosen cluster and namespace.
func (p *plugin) config() (*rest.Config, string, error) {
	config, err := p.flags.ToRESTConfig()
	if err != nil {
		return nil, "", err
	}
	config.WarningHandler = p
	namespace, _, err := p.flags.ToRawKubeConfigLoader().Namespace()
	return config, namespace, err
}

// HandleWarningHeader implements rest.WarningHandler.
func (p *plugin) HandleWarningHeader(_ int, _, message string) { p.note("Warning: %s", message) }

// note prints a line for people, beside the command's output.
func (p *plugin) note(format string, args ...any) {
	fmt.Fprintln(p.ErrOut, display.Line(fmt.Sprintf(format, args...)))
}

// connect makes the client, and returns the name in the chosen namespace.
func (p *plugin) connect(name string) (client.Ref, error) {
	config, namespace, err := p.config()
	if err != nil {
		return client.Ref{}, err
	}
	p.namespace = namespace
	c, err := client.New(config, client.WithCacheBytes(cacheBytes), client.WithDataAPI())
	if err != nil {
		return client.Ref{}, err
	}
	p.client = c.WithLabels(p.labels).WithStorage(v1alpha1.Storage(p.storage.value))
	return client.Ref{Namespace: namespace, Name: name}, nil
}

var kinds = map[string]v1alpha1.EntityKind{
	"memories": v1alpha1.KindMemories, "transcript": v1alpha1.KindTranscript, "transcripts": v1alpha1.KindTranscript,
}

// parseEntity reads KIND/NAME. It also takes what `kubectl get -o name` prints.
func parseEntity(argument string) (v1alpha1.EntityKind, string, error) {
	word, name, _ := strings.Cut(argument, "/")
	kind, known := kinds[strings.TrimSuffix(strings.ToLower(word), "."+v1alpha1.GroupVersion.Group)]
	if !known || name == "" {
		return "", "", fmt.Errorf("%q is not KIND/NAME; write memories/NAME or transcript/NAME", argument)
	}
	return kind, name, nil
}

// nameOf reads an argument that names an entity of one kind, as NAME or KIND/NAME.
func nameOf(kind v1alpha1.EntityKind, arg string) (string, error) {
	if !strings.Contains(arg, "/") {
		return arg, nil
	}
	given, name, err := parseEntity(arg)
	if err != nil || given != kind {
		return "", fmt.Errorf("this command is for a %s, and %q does not name one", kind, arg)
	}
	return name, nil
}

// entityOf opens an entity of one kind.
func (p *plugin) entityOf(ctx context.Context, kind v1alpha1.EntityKind, arg string, create bool) (edit.Entity, error) {
	name, err := nameOf(kind, arg)
	if err != nil {
		return nil, err
	}
	ref, err := p.connect(name)
	if err != nil {
		return nil, err
	}
	e, err := edit.Open(ctx, p.client, kind, ref, create)
	if err == nil && create {
		p.warnIfUnlabelled(kind, e)
	}
	return e, err
}

// warnIfUnlabelled speaks up if --label had no effect, since a later forget would then miss the entity.
func (p *plugin) warnIfUnlabelled(kind v1alpha1.EntityKind, e edit.Entity) {
	if !labels.SelectorFromSet(p.labels).Matches(labels.Set(e.Labels())) {
		p.note("Warning: %s %q exists and does not have the labels %s; kubectl label adds them",
			kind, e.Ref().Name, labels.Set(p.labels))
	}
}

func (p *plugin) memories(ctx context.Context, argument string, create bool) (*edit.Memories, error) {
	e, err := p.entityOf(ctx, v1alpha1.KindMemories, argument, create)
	m, _ := e.(*edit.Memories)
	return m, err
}

func (p *plugin) transcript(ctx context.Context, argument string, create bool) (*client.Transcript, error) {
	e, err := p.entityOf(ctx, v1alpha1.KindTranscript, argument, create)
	t, _ := e.(*client.Transcript)
	return t, err
}

// entity opens KIND/NAME.
func (p *plugin) entity(ctx context.Context, argument string) (edit.Entity, error) {
	kind, name, err := parseEntity(argument)
	if err != nil {
		return nil, err
	}
	return p.entityOf(ctx, kind, name, false)
}

func suggestCreate(err error, passed bool) error {
	if !passed && errors.Is(err, client.ErrNotFound) {
		return fmt.Errorf("%w; pass --create to make it", err)
	}
	return err
}

// open opens a file, or standard input for "-". The size is -1 if it is not known.
func (p *plugin) open(ctx context.Context, path string) (file io.ReadCloser, size int64, err error) {
	if path == "-" {
		return p.stdin(ctx), -1, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		return f, info.Size(), nil
	}
	return f, -1, nil
}

// stdin reads standard input through a pipe, so that an interrupt ends a read that is waiting for the keyboard.
func (p *plugin) stdin(ctx context.Context) io.ReadCloser {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, p.In)
		w.CloseWithError(err)
	}()
	return r
}

// text returns an argument, or for "-" all of standard input, its final newline included.
func (p *plugin) text(ctx context.Context, argument string) (string, error) {
	if argument != "-" {
		return argument, nil
	}
	in := p.stdin(ctx)
	defer in.Close()
	// The limit is above what a write may hold, so that the write's own refusal can give the text's size.
	text, err := source.ReadText(in, 2*journal.MaxStagedBytes)
	if err != nil {
		return "", fmt.Errorf("standard input: %w", err)
	}
	return string(text), nil
}
