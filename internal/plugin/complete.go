package plugin

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
)

// completionPatience keeps a cluster that does not answer from freezing the shell.
const completionPatience = 10 * time.Second

// names lists a resource's objects, each after prefix. A completion has nowhere to show an error.
func (p *plugin) names(ctx context.Context, resource, prefix, typed string) []string {
	config, namespace, err := p.config()
	if err != nil {
		return nil
	}
	c, err := metadata.NewForConfig(config)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completionPatience)
	defer cancel()
	list, err := c.Resource(v1alpha1.GroupVersion.WithResource(resource)).Namespace(namespace).List(ctx, metav1.ListOptions{})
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

// completeFlag completes a flag with the names of a resource.
func (p *plugin) completeFlag(resource string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return p.names(cmd.Context(), resource, "", typed), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeName completes a first argument that is a NAME.
func (p *plugin) completeName(resource string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return p.completeFlag(resource)(cmd, args, typed)
	}
}

// completeEntity completes a first argument that is KIND/NAME, and leaves a FILE after it to the shell.
func (p *plugin) completeEntity(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	switch {
	case len(args) == 1 && strings.Contains(cmd.Use, "FILE"):
		return nil, cobra.ShellCompDirectiveDefault
	case len(args) > 0:
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return slices.Concat(
		p.names(cmd.Context(), "memories", "memories/", typed),
		p.names(cmd.Context(), "transcripts", "transcript/", typed),
	), cobra.ShellCompDirectiveNoFileComp
}
