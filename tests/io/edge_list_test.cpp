#include "unit/support.hpp"

namespace mezzo::test {
namespace {

using reals = std::vector<double>;

class edge_list : public with_files {
 protected:
  [[nodiscard]] reals matrix(std::string_view text) const {
    return values_of(sparse_matrix(read_sparse(file_with(text))));
  }
};

TEST_F(edge_list, reads_files_as_collections_publish_them) {
  for (const std::string_view text : {
           "0 1\n1 1\n",
           "0.000e+00 1.000e+00\n1.0 1.0\n",
           "# Directed graph\n# Nodes: 2 Edges: 2\n# FromNodeId\tToNodeId\n0\t1\n1\t1\n",
           "% a matrix in coordinate form\n% asym unweighted\n% 2 2 2\n0 1 \n\n1 1 % a loop",
           "Node 1,Node 2\n0,1\n1,1\n",
           "Node 1\tNode 2\n0\t1\n1\t1\n",
           "# Nodes: 2 Edges: 1\n0 1\n1 1\n",
           "id_1,id_2\r\n0,1\r\n1,1\r\n",
           "\xef\xbb\xbf\"source\";\"target\"\n\"0\";\"1\"\n;\n1;1\n",
           "source target weight\n0 1 1.0\n1 1 +1D0\n",
           "0, 1, .5\r0, 1, .5\r1 ,1 ,1\r",
       }) {
    EXPECT_EQ(matrix(text), (reals{0, 1, 0, 1})) << text;
  }
}

TEST_F(edge_list, is_square_and_has_the_nodes_that_it_declares) {
  EXPECT_EQ(read_sparse(file_with("7 2\n")).shape, (dims{8, 8}));
  EXPECT_EQ(read_sparse(file_with("# Nodes: 9 Edges: 1\n7 2\n")).shape, (dims{9, 9}));
  EXPECT_EQ(read_sparse(file_with("# Nodes: 2 Edges: 1\n7 2\n")).shape, (dims{8, 8}));
  EXPECT_EQ(read_sparse(file_with("# Nodes: 3 Edges: 0\n")).shape, (dims{3, 3}));
}

TEST_F(edge_list, keeps_the_order_of_many_edges) {
  std::string text;
  reals targets;
  for (int i = 0; i < 100000; ++i) {
    text += "3 " + std::to_string(i) + " 0.5\n";
    targets.push_back(i);
  }
  EXPECT_EQ(values_of(read_sparse(file_with(text)).column_indices), targets);
}

TEST_F(edge_list, refuses_what_it_would_have_to_guess) {
  EXPECT_TRUE(unreadable("0 1\n1 2 3\n", "line 2: expected a source and a target, as on line 1,"));
  EXPECT_TRUE(unreadable("0 1 0,5\n", "line 1: '0,5' has a decimal comma"));
  EXPECT_TRUE(unreadable("0;1;0,5\n", "line 1: '0,5' has a decimal comma"));
  EXPECT_TRUE(unreadable("0,1,0,5\n", "line 1: it has 4 columns"));
  EXPECT_TRUE(unreadable("0 -1\n", "node -1 is not between 0 and 4294967294"));
  EXPECT_TRUE(unreadable("0.5 1.5\n", "'0.5' is not an integer"));
  EXPECT_TRUE(unreadable("alice bob\nbob carol\n", "line 2: 'bob carol' is not an edge between"));
  EXPECT_TRUE(unreadable("Target,Source\n1,2\n", "line 1: the columns are 'Target,Source'"));
  EXPECT_TRUE(unreadable(",id_1,id_2\n0,1,2\n", "line 1: the columns are ',id_1,id_2'"));
  EXPECT_TRUE(unreadable("# Nodes: 3 Edges: 2\n", "only blank lines and comments"));
  EXPECT_TRUE(unreadable("\tid_1\tid_2\n0\t5\t6\n", "names two columns of three"));
  EXPECT_TRUE(unreadable("\"a\" \"b\"\n\"1\" 5 6\n", "names two columns of three"));
  EXPECT_TRUE(
      unreadable("# Nodes: 3 Edges: 2\n0 1\n", "it has 1 edges but its comment declares 2"));
  EXPECT_TRUE(unreadable("a,b\n0,1\n#N/A,2\n", "line 3: '#N/A' is not an integer"));
  EXPECT_TRUE(unreadable("#REF!,2\n0,1\n", "line 1: '#REF!,2' is not an edge"));
  EXPECT_TRUE(unreadable("0,1,#N/A\n", "line 1: '#N/A' is not a number"));
  EXPECT_TRUE(unreadable("0 1 {'weight': 2}\n", "data=False"));
  EXPECT_TRUE(unreadable("l,2\n1,2\n", "line 1: 'l,2' is not an edge"));
}

TEST_F(edge_list, is_not_what_a_mtx_file_without_a_banner_is) {
  std::filesystem::rename(file_with("% a matrix\n2 2 1\n1 1 5\n"), folder / "a.MTX");
  EXPECT_TRUE(refuses([&] { std::ignore = read(folder / "a.MTX"); }, "line 2: expected a banner"));
}

}  // namespace
}  // namespace mezzo::test
