{
  description = "Run browser skills in single-use, locked-down containers";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { self, nixpkgs }:
    let
      inherit (builtins) head listToAttrs match readFile;
      project = (fromTOML (readFile ./pyproject.toml)).project;
      version = head (match ".*__version__ = \"([^\"]+)\".*" (readFile ./client/skillcell/__init__.py));

      # pyproject.toml is the one list of dependencies; nixpkgs knows them by the same names.
      named = requirements: ps: map (line: ps.${head (match "([a-z0-9-]+).*" line)}) requirements;
      programs = pkgs: [ pkgs.bubblewrap pkgs.bun pkgs.chromium pkgs.nssTools ];

      forEachSystem =
        make:
        listToAttrs (
          map (system: {
            name = system;
            value = make system nixpkgs.legacyPackages.${system};
          }) [ "x86_64-linux" "aarch64-linux" ]
        );
    in
    {
      packages = forEachSystem (
        system: pkgs:
        let
          ps = pkgs.python3Packages;
          library = ps.buildPythonPackage {
            pname = project.name;
            inherit version;
            src = self;
            pyproject = true;
            build-system = [ ps.hatchling ];
            dependencies = named project.dependencies ps;
            # Stubs refuse a gRPC or protobuf older than the one that generated them, so they are made anew.
            # Every other minimum holds: the build fails on a nixpkgs whose mcp or Playwright is too old.
            pythonRelaxDeps = [ "grpcio" "grpcio-health-checking" "grpcio-reflection" "grpcio-status" "protobuf" ];
            nativeBuildInputs = [ ps.grpcio-tools ps.mypy-protobuf ];
            preBuild = "bash scripts/generate";
            pythonImportsCheck = [ "skillcell.cli.main" "skillcell_server.app.server" ];
          };
          # A whole environment, because the CLI starts the server, and the server cells, with its Python.
          # That Python carries PATH itself, since agents are told to start the MCP server with it.
          python = pkgs.python3.buildEnv.override {
            extraLibs = [ library ];
            makeWrapperArgs = [ "--prefix" "PATH" ":" (pkgs.lib.makeBinPath (programs pkgs)) ];
          };
        in
        {
          default = pkgs.writeShellApplication {
            name = "skillcell";
            text = ''exec ${python}/bin/skillcell "$@"'';
            meta = { inherit (project) description; };
          };
        }
      );

      apps = forEachSystem (
        system: _: {
          default = {
            type = "app";
            program = "${self.packages.${system}.default}/bin/skillcell";
            meta = { inherit (project) description; };
          };
        }
      );

      devShells = forEachSystem (
        _: pkgs: {
          default = pkgs.mkShell {
            packages = programs pkgs ++ [
              (pkgs.python3.withPackages (
                named (project.dependencies ++ [ "grpcio-tools" "hypothesis" "mypy" "psutil" "pytest-asyncio" "pytest-timeout" ])
              ))
              pkgs.buf
              pkgs.grpcurl
              pkgs.ruff
            ];
            shellHook = ''export PYTHONPATH="$PWD/client:$PWD/runner:$PWD/server"'';
          };
        }
      );

      checks = forEachSystem (
        system: pkgs: {
          version = pkgs.runCommand "skillcell-version" { } ''
            HOME=$TMPDIR ${self.apps.${system}.default.program} --version | grep -F ${version} > $out
          '';
          protos = pkgs.runCommand "skillcell-protos" { nativeBuildInputs = [ pkgs.buf ]; } ''
            cd ${self} && HOME=$TMPDIR buf lint && touch $out
          '';
        }
      );
    };
}
