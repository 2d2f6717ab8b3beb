// Command store-install runs the proxy's own store client on the output of
// `cargo cliproxy package`. Its requests are answered from that folder, with no network.
//
//	store-install RELEASE-DIR PLUGINS-DIR GOOS/GOARCH...
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/router-for-me/CLIProxyAPI/v7/sdk/pluginstore"
)

const origin = "https://store.invalid/"

// release plays the registry and GitHub for one folder.
type release string

func (dir release) Do(request *http.Request) (*http.Response, error) {
	body, err := dir.file(path.Base(request.URL.Path))
	if err != nil {
		return nil, err
	}
	reply := httptest.NewRecorder()
	_, err = reply.Write(body)
	return reply.Result(), err
}

func (dir release) file(name string) ([]byte, error) {
	entry := must(os.ReadFile(filepath.Join(string(dir), "registry-entry.json")))
	switch name {
	case "registry.json":
		return fmt.Appendf(nil, `{"schema_version": 1, "plugins": [%s]}`, entry), nil
	case "latest":
		var plugin pluginstore.Plugin
		if err := json.Unmarshal(entry, &plugin); err != nil {
			return nil, err
		}
		latest := pluginstore.Release{TagName: "v" + plugin.Version}
		for _, file := range must(os.ReadDir(string(dir))) {
			asset := pluginstore.ReleaseAsset{Name: file.Name(), BrowserDownloadURL: origin + file.Name()}
			latest.Assets = append(latest.Assets, asset)
		}
		return json.Marshal(latest)
	}
	return os.ReadFile(filepath.Join(string(dir), name))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: store-install RELEASE-DIR PLUGINS-DIR GOOS/GOARCH...")
	}
	ctx := context.Background()
	client := pluginstore.NewClient(release(os.Args[1]), origin+"registry.json")
	plugin := must(client.FetchRegistry(ctx)).Plugins[0]
	for _, platform := range os.Args[3:] {
		goos, goarch, _ := strings.Cut(platform, "/")
		options := pluginstore.InstallOptions{PluginsDir: os.Args[2], GOOS: goos, GOARCH: goarch}
		fmt.Println(must(client.Install(ctx, plugin, options)).Path)
	}
}
