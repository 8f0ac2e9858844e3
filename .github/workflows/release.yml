name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

env:
  PLIMSOLL_RELEASES: ${{ github.server_url }}/${{ github.repository }}/releases

jobs:
  packs:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu with WebKitGTK 4.1, so that the packages run on the most systems.
        os: [ubuntu-22.04, windows-2022]
        pack: [cuda, rocm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up

      - if: runner.os == 'Linux'
        run: sudo rm -rf /usr/share/dotnet /usr/local/lib/android /opt/ghc

      # On Linux the script installs the same version from conda-forge.
      - if: matrix.pack == 'cuda' && runner.os == 'Windows'
        uses: Jimver/cuda-toolkit@v0.2.35
        with:
          cuda: 13.0.2
          method: network
          sub-packages: '["nvcc", "crt", "nvvm", "cudart", "cublas", "cublas_dev", "thrust"]'

      - if: matrix.pack == 'rocm' && runner.os == 'Linux'
        run: |
          curl -fsSL https://repo.radeon.com/rocm/rocm.gpg.key | sudo gpg --dearmor -o /etc/apt/keyrings/rocm.gpg
          echo 'deb [arch=amd64 signed-by=/etc/apt/keyrings/rocm.gpg] https://repo.radeon.com/rocm/apt/6.4.2 jammy main' | sudo tee /etc/apt/sources.list.d/rocm.list
          printf 'Package: *\nPin: release o=repo.radeon.com\nPin-Priority: 600\n' | sudo tee /etc/apt/preferences.d/rocm
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends hip-dev hipblas-dev rocblas-dev rocm-llvm rocm-device-libs
          echo /opt/rocm/bin >> "$GITHUB_PATH"

      - if: matrix.pack == 'rocm' && runner.os == 'Windows'
        shell: pwsh
        run: |
          Invoke-WebRequest https://download.amd.com/developer/eula/rocm-hub/AMD-Software-PRO-Edition-25.Q3-WinSvr2022-For-HIP.exe -OutFile "$env:RUNNER_TEMP\hip.exe"
          Start-Process "$env:RUNNER_TEMP\hip.exe" -ArgumentList '-install' -NoNewWindow -Wait
          $hip = (Resolve-Path 'C:\Program Files\AMD\ROCm\*').Path
          "HIP_PATH=$hip" >> $env:GITHUB_ENV

      # The toolkit comes last on the path, so that its clang does not build the engine. Not in Git's bash, whose
      # `link` would hide Microsoft's.
      - shell: pwsh
        run: |
          if ($env:HIP_PATH) { $env:PATH += ";$env:HIP_PATH\bin" }
          npm run package '--' ${{ matrix.pack }}
      - uses: actions/upload-artifact@v4
        with:
          name: release-${{ matrix.os }}-${{ matrix.pack }}
          path: target/packages/plimsoll*.tar.gz
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: checksum-${{ matrix.os }}-${{ matrix.pack }}
          path: target/packages/plimsoll*.tar.gz.json
          if-no-files-found: error

  # An installer offers the packs that were built, and is made even if none was.
  installers:
    needs: packs
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-2022]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - run: npm test
      - run: npm run test:release
      - uses: actions/download-artifact@v4
        with:
          pattern: checksum-${{ matrix.os }}-*
          merge-multiple: true
          path: target/packages
      - run: npm run package
      - uses: actions/upload-artifact@v4
        with:
          name: release-${{ matrix.os }}-installers
          path: |
            target/packages/plimsoll*
            !target/packages/*.json
          if-no-files-found: error

  publish:
    needs: installers
    if: ${{ !cancelled() && github.ref_type == 'tag' }}
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: release-*
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft plimsoll*
        env:
          GH_TOKEN: ${{ github.token }}
