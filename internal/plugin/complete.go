package plugin

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// completionTimeout keeps a cluster that does not answer from freezing the shell.
const completionTimeout = 10 * time.Second

// noFiles keeps the shell from offering file names.
const noFiles = cobra.ShellCompDirectiveNoFileComp

// names lists a resource's objects, each after prefix. It drops errors, since a completion has nowhere to show them.
func (p *plugin) names(ctx context.Context, resource, prefix, typed string) []string {
	config, namespace, err := p.config()
	if err != nil {
		return nil
	}
	c, err := metadata.NewForConfig(config)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	objects := c.Resource(v1alpha1.GroupVersion.WithResource(resource)).Namespace(namespace)
	list, err := objects.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	var names []string
	for _, object := range list.Items {
		if name := prefix + object.Name; strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return names
}

// completeName completes a NAME that comes before any other argument: a first argument, or the value of a flag.
func (p *plugin) completeName(resource string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, noFiles
		}
		return p.names(cmd.Context(), resource, "", typed), noFiles
	}
}

// completeEntity completes a first argument that is KIND/NAME, and leaves a FILE after it to the shell.
func (p *plugin) completeEntity(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	switch {
	case len(args) == 1 && strings.Contains(cmd.Use, "FILE"):
		return nil, cobra.ShellCompDirectiveDefault
	case len(args) > 0:
		return nil, noFiles
	}
	memories := p.names(cmd.Context(), "memories", "memories/", typed)
	return append(memories, p.names(cmd.Context(), "transcripts", "transcript/", typed)...), noFiles
}
