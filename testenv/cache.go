package testenv

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Cached returns a directory, under the user's cache directory, that fill has filled for this name and key.
// fill runs at most once across processes and runs, unless it fails.
func Cached(name, key string, fill func(dir string) error) (string, error) {
	return WithCacheDir(name, key, func(dir string) error {
		complete := filepath.Join(dir, ".complete")
		if _, err := os.Stat(complete); err == nil {
			return nil
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if err := fill(dir); err != nil {
			return err
		}
		return os.WriteFile(complete, nil, 0o644)
	})
}

// WithCacheDir calls use with the cache directory of this name and key, which no other caller uses meanwhile, and
// returns the directory.
func WithCacheDir(name, key string, use func(dir string) error) (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	digest := sha256.Sum256([]byte(key))
	dir := filepath.Join(root, "tarn-testenv", fmt.Sprintf("%s-%x", name, digest[:6]))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", dir, err)
	}
	if err := use(dir); err != nil {
		return "", fmt.Errorf("prepare %s: %w", name, err)
	}
	return dir, nil
}

// Jars returns a Java class path that holds the run-time dependencies of the given Maven pom.
func Jars(ctx context.Context, pom string) (string, error) {
	dir, err := Cached("jars", pom, func(dir string) error {
		return install(ctx, dir, "pom.xml", pom, "mvn", "--batch-mode", "--quiet",
			"dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=.")
	})
	return filepath.Join(dir, "*"), err
}

// Python returns the bin directory of a virtual environment that holds the packages of the given requirements file.
func Python(ctx context.Context, requirements string) (string, error) {
	dir, err := Cached("python", requirements, func(dir string) error {
		if err := install(ctx, dir, "requirements.txt", requirements, "python3", "-m", "venv", "."); err != nil {
			return err
		}
		_, err := Output(exec.CommandContext(ctx, filepath.Join(dir, "bin", "pip"),
			"install", "--quiet", "--requirement", filepath.Join(dir, "requirements.txt")))
		return err
	})
	return filepath.Join(dir, "bin"), err
}

// NodeModules returns a directory, for NODE_PATH, that holds the dependencies of the given package.json.
func NodeModules(ctx context.Context, manifest string) (string, error) {
	dir, err := Cached("node", manifest, func(dir string) error {
		return install(ctx, dir, "package.json", manifest, "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
	})
	return filepath.Join(dir, "node_modules"), err
}

// install writes a manifest into dir and runs a package manager there.
func install(ctx context.Context, dir, manifestName, manifest, program string, args ...string) error {
	path, err := Program(program)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, manifestName), []byte(manifest), 0o644); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = dir
	_, err = Output(cmd)
	return err
}
